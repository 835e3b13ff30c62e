"""Remote control input from evdev devices and lircd."""
