"""Figures and HTML, drawn from run folders alone."""
