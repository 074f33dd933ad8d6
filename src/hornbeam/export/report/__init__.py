"""The parts of the HTML report: its figures, worked out here, and the page that shows them."""
