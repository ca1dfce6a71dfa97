"""Figures, tables and pages, whatever they show."""
