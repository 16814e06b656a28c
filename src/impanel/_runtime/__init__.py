"""What every layer shares: parallel work, deadlines, limits and the register of stored kinds."""

VERSION = "0.1.0"
