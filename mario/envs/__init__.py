"""Emulators, the game's rules and the environments built from them. No torch here."""
