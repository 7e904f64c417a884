"""A level as data: its text form, the generator, and writing it into a cartridge."""
