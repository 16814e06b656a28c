"""Files to frames, the frozen schema, and frames to matrices."""
