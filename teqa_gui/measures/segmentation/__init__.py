"""Segmentation of a take into the patient's performance of the task and everything else."""
