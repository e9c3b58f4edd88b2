"""The queries behind the agreement report. The statistics themselves are in `review.agreement`."""
