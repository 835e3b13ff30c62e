<?xml version="1.0" encoding="UTF-8"?>
<addon id="service.highlightd" name="Highlights" version="$version" provider-name="highlightd">
  <requires>
    <import addon="xbmc.python" version="3.0.0"/>
  </requires>
  <extension point="xbmc.service" library="run_service.py"/>
  <extension point="xbmc.python.script" library="run_menu.py"/>
  <extension point="xbmc.addon.metadata">
    <summary lang="en_GB">Skip to the highlights of recorded sport</summary>
    <description lang="en_GB">While a recording plays, blue goes to the next highlight, yellow to the previous one, green undoes a skip, and red opens a menu with the digest, corrections and a timeline.[CR][CR]Requires highlightd, with [http] in its configuration, on the machine that stores the recordings.</description>
    <platform>all</platform>
    <assets>
      <icon>resources/icon.png</icon>
    </assets>
  </extension>
</addon>
