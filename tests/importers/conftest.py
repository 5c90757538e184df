import inspect

from sklearn.tree import DecisionTreeClassifier

# Trees take categories from scikit-learn 1.10 on, which `.ci/check-versions` installs.
if "categorical_features" not in inspect.signature(DecisionTreeClassifier).parameters:
    collect_ignore = ["test_native_categories.py"]
