"""From probabilities to actions, by rules that are chosen on held-out predictions."""
