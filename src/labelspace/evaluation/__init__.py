"""Metrics, decision rules, intervals and claims."""
