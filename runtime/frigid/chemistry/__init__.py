"""Formulas, adducts, sub-formulas and molecules."""
