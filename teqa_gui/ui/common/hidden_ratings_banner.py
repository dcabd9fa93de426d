"""The banner that says when colleagues' ratings are hidden."""

from PySide6.QtWidgets import QFrame

from teqa_gui.domain.entities import Rating
from teqa_gui.formatting import format_count
from teqa_gui.services.ratings import RatingVisibilityFilter
from teqa_gui.ui.common.widgets import create_button, create_hbox, create_label, set_style_class


class HiddenRatingsBanner(QFrame):
    """Reports that ratings are hidden, with a button to reveal them."""

    def __init__(self, rating_filter: RatingVisibilityFilter) -> None:
        super().__init__()
        self.ratings: list[Rating] = []
        self._label = create_label(wrap=True)
        self.reveal_button = create_button(
            "Show them", lambda: rating_filter.reveal_ratings(self.ratings), "quiet"
        )
        self.setLayout(layout := create_hbox((self._label, 1), self.reveal_button))
        layout.setContentsMargins(12, 4, 4, 4)
        set_style_class(self, "note").hide()

    def set_ratings(self, ratings: list[Rating]) -> None:
        """Set the hidden `ratings`. The banner is visible only if there are any."""
        self.ratings = ratings
        if ratings:
            count = format_count(len(ratings), "sheet")
            self._label.setText(
                f"Colleagues' ratings are left out until you have rated too ({count})."
            )
        self.setVisible(bool(ratings))
