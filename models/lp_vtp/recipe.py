"""Rebuild lp_vtp: python -m models.lp_vtp.recipe"""

from models.lp_recipe import build_lp_model
from teqa_gui.measures.features.lp_features import VTP_NAMES

if __name__ == "__main__":
    build_lp_model("lp_vtp", VTP_NAMES)
