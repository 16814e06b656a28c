"""How cells are written: learned from a training column, and followed in every later one."""
