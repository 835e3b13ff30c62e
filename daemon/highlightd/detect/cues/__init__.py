"""Stages that extract cues from a step: sound classes, adverts, ball hits and umpire calls."""
