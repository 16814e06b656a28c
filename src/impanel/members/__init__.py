"""Fitted members as plain arrays that predict."""
