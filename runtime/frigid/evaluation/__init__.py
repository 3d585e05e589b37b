"""Measuring accuracy on spectra of known compounds."""
