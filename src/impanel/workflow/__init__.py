"""What the commands and Python both call: one file for each verb."""
