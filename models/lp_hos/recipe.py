"""Rebuild lp_hos: python -m models.lp_hos.recipe"""

from models.lp_recipe import build_lp_model
from teqa_gui.measures.features.lp_features import HOS_NAMES

if __name__ == "__main__":
    build_lp_model("lp_hos", HOS_NAMES)
