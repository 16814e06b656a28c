"""Matplotlib figures. Each takes `ax`, and a public one returns the axes that it drew on."""
