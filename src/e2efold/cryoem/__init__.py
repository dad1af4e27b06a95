"""Reading a cryo-EM map, and building into it."""
