<?xml version="1.0" encoding="UTF-8"?>
<!-- The Highlights add-on writes this file when it starts, and deletes it when it stops.
     To change a key, bind it in another file in this directory, which takes precedence. -->
<keymap>
  <FullscreenVideo>
    <remote>
      <blue>NotifyAll(service.highlightd,next)</blue>
      <yellow>NotifyAll(service.highlightd,previous)</yellow>
      <green>NotifyAll(service.highlightd,back)</green>
      <red>NotifyAll(service.highlightd,menu)</red>
    </remote>
    <keyboard>
      <blue>NotifyAll(service.highlightd,next)</blue>
      <yellow>NotifyAll(service.highlightd,previous)</yellow>
      <green>NotifyAll(service.highlightd,back)</green>
      <red>NotifyAll(service.highlightd,menu)</red>
      <f4>NotifyAll(service.highlightd,next)</f4>
      <f3>NotifyAll(service.highlightd,previous)</f3>
      <f2>NotifyAll(service.highlightd,back)</f2>
      <f1>NotifyAll(service.highlightd,menu)</f1>
    </keyboard>
  </FullscreenVideo>
</keymap>
