"""Prints seeded everyday expressions and their results, which must be the same on every platform."""

# The expressions use these imports, and each must be on one line.
# ruff: noqa: E501, F401

import array
import calendar
import csv
import datetime
import io
import itertools
import json
import locale
import math
import pickle
import random
import re
import struct
import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy import linalg, optimize, signal, sparse, spatial, special, stats
from sklearn import cluster, ensemble, metrics, model_selection, neighbors, preprocessing

# A word in angle brackets is replaced by one of its choices, which may have such words too.
CHOICES = {
    "n": "1 2 3 7",
    "big": "46341 70000 2147483647 2147483648 3000000000 13800138000 -70000 -2147483649",
    "int": "int 'int' np.int_ np.intp np.long np.int64",
    "small": "np.int8 np.uint8 np.int16 np.uint16 np.int32 np.uint32 bool",
    "op": "+ - * // % & | ^",
    "reduce": "sum prod cumsum cumprod min max mean",
    "list": "[<big>,<n>,<n>,<big>] [<n>,<n>,<n>,<n>] [70000,<n>,46341,70000]",
    "counts": "np.array([<n>,<n>,<n>,<n>]) np.arange(4)",
    "mask": "(<counts>>1)",
    "a": """np.array(<list>) np.asarray(<list>,dtype=<int>) np.arange(4)*<big> np.full(4,<big>)
        np.array(<list>,float).astype(<int>) np.ones(4,<int>)*<big> <mask>*<big> np.where(<mask>,<big>,0)
        np.fromiter(<list>,<int>) np.linspace(0,3e9,4,dtype=<int>) np.array(<list>).astype(str).astype(int)""",
    "s": "pd.Series(<list>) pd.Series(<list>,dtype=<int>) pd.Series(<list>,dtype=float).astype(<int>)",
    "frame": "pd.DataFrame({'k':list('abab'),'v':<a>,'w':<counts>})",
    "points": "np.random.default_rng(<n>).random((12,2))",
    "labels": "np.arange(12)%3",
    "legacy": "np.random.RandomState(<n>)",
    "rng": "np.random.default_rng(<n>)",
    "moment": """datetime.datetime(2024,<n>,<n>,<n>,8,9) datetime.datetime(2041,12,31,23,59,0,5,datetime.UTC)
        datetime.date(1969,1,<n>) datetime.time(0,<n>) pd.Timestamp('2021-01-03T12:05',tz='America/Lima')""",
    "directive": " ".join("aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyYzZ%Q"),
    "flag": "- _ 0 ^ # 6 _6 06 -6 E O",
    "code": "l L n N P bl 2lh @iL <l =L q",
}

TEMPLATES = """
<a>
repr(<a>)
(<a>) <op> (<a>)
(<a>) <op> <big>
(<a>) ** 2
(<a>).<reduce>()
np.<reduce>(<list>)
<counts>.astype(<small>).<reduce>()
<counts>.astype(<small>) <op> (<a>)
(<a>).astype(<small>)
np.array([2**31 - 1], np.int32) + <n>
np.arange(100000 * <n>).sum(), np.prod(range(1, 14 + <n>))
np.multiply(<big>, <big>), np.square(<big>), np.abs(<big>), np.power(10, 9 + <n>), np.left_shift(<n>, 40)
np.dot(<list>, <list>), np.outer(<list>, <counts>), np.convolve(<list>, <counts>), np.lcm(<big>, <big>)
np.diff(<a>), np.clip(<a>, 0, <big>), np.sort(<a>), np.round(<a>, -2), np.trace(np.diag(<a>))
np.iinfo(<int>).max, np.dtype(<int>), np.zeros(<n>, <int>).tobytes(), np.uint(<n>), np.True_ + <big>
np.loadtxt(['<big> <n>'], dtype=<int>), np.genfromtxt(['<n> <n>'], dtype=None)
np.ldexp(1.5, <counts>), np.eye(2, dtype=<int>), np.indices((2, <n>)), np.mgrid[:2, :<n>], np.r_[:<n>]
(<a>)[<counts> % 4], (<a>).take(<counts> % 4), (<a>).repeat(<counts>), np.choose(<counts> % 2, [<a>, <a>])
np.delete(<a>, <counts> % 2), np.insert(<a>, <counts> % 4, 0), np.add.reduceat(<a>, <counts> % 4)
(<a>)[np.array([2**32 + <n> % 4])]
(<a>)[[0, -(2**32)]]
(<a>).reshape(2, 2)[:, np.array([2**32], np.uint64)]
(<a>).flat[np.array([2**32])]
(<a>).__setitem__(np.array([2**32]), 0)
np.add.at(<a>, np.array([2**32]), 1)
np.unravel_index(np.array([2**32 + <n>]), (3, 3))
np.ravel_multi_index((np.array([2**32]), [<n>]), (9, 9))
np.bincount(<counts>) * <big>, np.histogram(<a>, 2)[0] * <big>, np.count_nonzero(<a>) * <big>
np.argsort(<a>, stable=True) * <big>, (<a>).argsort(stable=True) * <big>, np.lexsort([<a>])
np.argmax(<a>) * <big>, (<a>).argmin() * <big>, np.nanargmax(<a>), np.sort(np.argpartition(<a>, 1))
np.nonzero(<a>), (<a>).nonzero(), np.where(<mask>), np.argwhere(<mask>), np.flatnonzero(<mask>)
np.where(<mask>, <counts>.astype(<small>), False), np.unique(<counts>.astype(<small>), return_counts=True)
np.unique(<a>, True, True, True), np.unique_counts(<a>), np.intersect1d(<a>, <a>, return_indices=True)
np.searchsorted([0, 5, 2**33], <a>), np.arange(9).searchsorted(<n>), np.digitize(<a>, [0, 2**32])
np.unravel_index(<counts>, (3, 3)), np.triu_indices(<n>), np.ix_(<mask>), np.strings.str_len(['ab'])
np.ma.masked_less(<a>, 3).count() * <big>, np.ma.array(<a>).argmax(), np.ma.array(<a>).sum()
<legacy>.randint(0, abs(<big>), 3), <legacy>.randint(abs(<big>)), <legacy>.randint(9, size=2, dtype=np.int32)
<legacy>.choice(9, 3), <legacy>.choice(9, 3, False), <legacy>.choice(<counts>.astype(<small>), 2)
<legacy>.permutation(<n>), <legacy>.poisson(70000, 3), <legacy>.binomial(<counts>, 0.5), <legacy>.geometric(0.1)
<legacy>.multinomial(9, [0.5, 0.5]), <legacy>.zipf(1.1, 9), <legacy>.zipf(2), <legacy>.choice(2, 3, p=[0.5, 0.5])
np.random.seed(<n>), np.random.randint(1, 100, 3), np.random.choice(5, 2), np.random.rand()
<rng>.integers(abs(<big>), size=3), <rng>.permutation(<n>), <rng>.choice(9, 3), <rng>.poisson(5, 2)
<rng>.choice(3, 2, p=[0.2, 0.3, 0.5]), <rng>.choice(3, 2, False, [0.2, 0.3, 0.5]), <rng>.multinomial(9, [1])
<s> <op> <s>
<s>.<reduce>(), <s>.pow(2), <s>.count() * <big>, <s>.argmax() * <big>, <s>.nunique()
<s>.value_counts().sort_index(), <s>.argsort(kind='stable'), <s>.factorize(), pd.factorize(<a>)
(<s> > 2).sum() * <big>, (<s> > 2).astype(<int>) * <big>, (<s> > 2).cumsum(), (<s> > 2) * <big>
<s>.iloc[<counts> % 4], <s>.repeat(<counts>), <s>.sort_values().searchsorted(<a>), <s>.map(lambda x: x * 2)
pd.Index(<a>).unique().get_indexer(<a>), pd.cut(<s>, 2, labels=False), pd.qcut(range(9), 3, labels=False)
pd.read_csv(io.StringIO('id\\n<big>'), dtype={'id': <int>}), pd.to_numeric(['<big>']), pd.array(<list>)
<frame>.groupby('k').v.<reduce>()
<frame>.groupby('k').size(), <frame>.groupby('k').cumcount(), <frame>.groupby('k').ngroup(), <frame>.count()
<frame>.agg({'v': ['count']}), <frame>.k.str.find('b'), pickle.loads(pickle.dumps(np.argmax)).__name__
<frame>.groupby('k').indices, <frame>[['v', 'w']].apply(np.count_nonzero), <frame>.v.apply(np.square)
<frame>.assign(x=lambda f: f.v * f.w, y=<big>, z=np.arange(4)).drop(columns='w').sort_values('z')
<frame>.pivot_table('v', 'k', 'w', 'sum', 0), pd.crosstab(<counts>, <counts>), <frame>.merge(<frame>, on='k')
pd.get_dummies(<frame>.k, dtype=<int>), <frame>.select_dtypes(<int>), <frame>.sample(2, random_state=<n>)
<frame>.eval('v * w'), <frame>.nlargest(2, 'v'), <frame>.astype({'v': <int>}).to_json(), str(<frame>)
pd.Series(pd.date_range('2040-01-01', periods=<n>)).astype(<int>), pd.to_datetime(<big>, unit='s')
pd.Series(['<big>']).astype(<int>), np.array([<big>]).astype('long'), np.partition(<a>, np.array([1, 2]))
pd.Series(['a' * <n>]).str.len() * <big>, pd.Series(['ab']).str.count('a'), <s>.rank().astype(<int>)
special.comb(40, <counts>), special.factorial(<counts> + 12, exact=True), stats.mode(<a>), stats.rankdata(<a>, 'min')
special.eval_legendre(<counts> * 99, 0.3), special.eval_hermite(<n>, 2), special.bdtr(1, <counts> + 1, 0.5)
stats.binom.rvs(70000, 0.9, size=2, random_state=<n>), stats.randint.rvs(0, 2**40, random_state=<n>)
stats.mstats.kurtosistest(np.ma.arange(9000 * <n>) % 5), stats.tiecorrect(np.arange(9000 * <n>) % 3)
sparse.csr_array(np.diag(<a>)).sum(), sparse.coo_array((<a>, (<counts>, <counts>))).toarray()
signal.find_peaks([0, <n>, 0, 9, 0], width=0), signal.peak_widths([0, <n>, 0], np.array([1]))
optimize.linear_sum_assignment(<points>), spatial.KDTree(<points>).query([[0, 0]], 2)
linalg.schur(np.diag(<counts>))[0], linalg.solve([[2, 0], [1, <n>]], [<n>, 1])
metrics.confusion_matrix(<counts>, <counts>), preprocessing.LabelEncoder().fit_transform(<a>)
model_selection.train_test_split(<labels>, stratify=<labels>, test_size=3, random_state=<n>)
list(model_selection.KFold(2, shuffle=True, random_state=<n>).split(<a>))
neighbors.NearestNeighbors().fit(<points>).kneighbors([[0, 0]])
ensemble.BaggingClassifier(n_estimators=2, bootstrap=False, random_state=<n>).fit(<points>, <labels>).classes_
cluster.DBSCAN(0.3, min_samples=2).fit_predict(<points>)
<moment>.strftime('at %<directive>, %<directive>')
<moment>.strftime('%<flag><directive>|%<flag><directive>|%<flag><directive>')
f'{<moment>:%-l:%M %P 100%}', time.strftime('%k%l%s', time.gmtime(<big>)), calendar.month_name[<n>]
pd.Series(pd.date_range('2040-01-01', periods=<n>, freq='5h')).dt.strftime('%-d %l%P')
pd.Period('2040-01-0<n> 05:00', 'h').strftime('%-d %k%P Q%q'), pd.period_range('2040', periods=<n>).strftime('%^b')
struct.calcsize('<code>'), struct.Struct('<code>').size, struct.pack('l', <big>), struct.unpack('L', bytes(8))
array.array('l', <list>).tobytes(), pickle.loads(pickle.dumps(array.array('L', [2**40]))).tolist()
min(sys.maxsize, <big>), csv.field_size_limit(sys.maxsize) > 0, random.Random(<n>).randint(0, sys.maxsize)
math.comb(70, 30 + <n>), math.isqrt(abs(<big>)), round(<big> / 7), json.loads('<big>'), sum(range(70000 * <n>))
locale.setlocale(locale.LC_NUMERIC, 'xx_YY.UTF-8')
locale.setlocale(locale.LC_NUMERIC, 'C'), list(itertools.islice(itertools.count(<big>), <n>))
"""
DRAWS_EACH = 50


def expand(template, rng):
    def choose(word):
        return expand(rng.choice(CHOICES[word[1]].split()), rng)

    return re.sub(r"<([a-z]+)>", choose, template)


def describe(value):
    """Describes a value and its type, with floats to as many digits as processors agree on."""
    if isinstance(value, pd.DataFrame):
        return describe(dict(value.items()))
    if isinstance(value, pd.Series):
        return f"{value.dtype} {describe(value.tolist())} by {describe(value.index)}"
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.api.extensions.ExtensionArray):
        return f"{value.dtype} {describe(value.tolist())}"
    if isinstance(value, dict):
        return describe(list(value.items()))
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(describe, value))}]"
    return f"{value:.9g}" if isinstance(value, float) else repr(value)


def main():
    warnings.simplefilter("ignore")
    rng = random.Random(0)
    for template in TEMPLATES.strip().splitlines():
        for expression in dict.fromkeys(expand(template, rng) for _ in range(DRAWS_EACH)):
            try:
                result = describe(eval(expression))
            except (IndexError, OverflowError, ValueError, locale.Error) as error:
                result = f"raises {type(error).__name__}"
            print(expression, "->", result)


main()
