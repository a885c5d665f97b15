"""Questions that take several solves, or a model beside a solution."""
