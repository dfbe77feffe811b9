"""What has changed since the last survey."""


class LastSurvey:
    pass
