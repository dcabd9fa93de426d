"""The listener model, which predicts clinicians' CAPE-V ratings."""
