"""Live biofeedback plots for the patient."""
