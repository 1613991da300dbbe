"""Running a study: asking, the questionnaire and the round loop."""
