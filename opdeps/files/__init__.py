"""The formats that users store: settings, lists, graphs, baselines and cost tables."""
