"""Members that only AutoClassifier trains."""
