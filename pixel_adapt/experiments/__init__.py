"""Measuring what adaptation wins: training runs, studies, reports and the comparison page."""
