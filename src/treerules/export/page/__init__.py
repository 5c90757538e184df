"""The review page. Python words every figure, the templates lay them out, and the scripts only arrange."""
