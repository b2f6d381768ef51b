"""Every selection method, each a scikit-learn transformer."""

from harness.selectors.auto import AutoSelector
from harness.selectors.base import RankingSelector, ScoreSelector, Selector, ThresholdSelector
from harness.selectors.boosting import BoostingSelector
from harness.selectors.boruta import BorutaSelector
from harness.selectors.chain import ChainSelector
from harness.selectors.chi2 import Chi2Selector
from harness.selectors.collinear import CollinearSelector
from harness.selectors.f_test import FTestSelector
from harness.selectors.fdr import FDRSelector
from harness.selectors.forest import ForestSelector
from harness.selectors.greedy import BackwardSelector, ForwardSelector
from harness.selectors.grey import GreySelector
from harness.selectors.lasso import LassoSelector
from harness.selectors.mrmr import MRMRSelector
from harness.selectors.mutual_info import MutualInfoSelector
from harness.selectors.outside import OutsideSelector
from harness.selectors.permutation import PermutationSelector
from harness.selectors.problem import Problem
from harness.selectors.relieff import ReliefFSelector
from harness.selectors.rfe import RFESelector
from harness.selectors.stability import StabilitySelector
from harness.selectors.trivial import NoSelector, RandomSelector
from harness.selectors.variance import VarianceSelector

__all__ = [
    "AutoSelector",
    "BackwardSelector",
    "BoostingSelector",
    "BorutaSelector",
    "ChainSelector",
    "Chi2Selector",
    "CollinearSelector",
    "FDRSelector",
    "FTestSelector",
    "ForestSelector",
    "ForwardSelector",
    "GreySelector",
    "LassoSelector",
    "MRMRSelector",
    "MutualInfoSelector",
    "NoSelector",
    "OutsideSelector",
    "PermutationSelector",
    "Problem",
    "RFESelector",
    "RandomSelector",
    "RankingSelector",
    "ReliefFSelector",
    "ScoreSelector",
    "Selector",
    "StabilitySelector",
    "ThresholdSelector",
    "VarianceSelector",
]
