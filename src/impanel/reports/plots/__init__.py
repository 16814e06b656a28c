"""Matplotlib figures. Each takes `ax`, and returns the axes that it drew on."""
