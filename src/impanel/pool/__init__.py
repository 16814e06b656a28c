"""Candidates, their training out of fold, and fitted ensembles adapted as pools."""
