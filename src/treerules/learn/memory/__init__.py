"""Histograms of rows in memory, by the fastest method for each node's size."""
