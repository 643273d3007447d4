# The public names. Editors read this list, and so does __init__.py.
from historybias.choice.analysis import fit_choice as fit_choice
from historybias.choice.result import ChoiceResult as ChoiceResult
from historybias.common.errors import InputError as InputError
from historybias.common.version import __version__ as __version__
from historybias.design.schedules import schedule as schedule
from historybias.history.analysis import analyze as analyze
from historybias.history.published.artefacts import predict_artefacts as predict_artefacts
from historybias.history.result import HistoryResult as HistoryResult
from historybias.history.studies import PooledResult as PooledResult
from historybias.history.studies import pool as pool
from historybias.mechanisms.analysis import fit_history as fit_history
from historybias.mechanisms.result import MechanismResult as MechanismResult
from historybias.observers.choice.observer import ChoiceObserver as ChoiceObserver
from historybias.observers.history.bayesian import HistoryObserver as HistoryObserver
from historybias.observers.history.curve import CurveObserver as CurveObserver
from historybias.observers.history.mechanisms import Mechanism as Mechanism
from historybias.observers.history.mechanistic import MechanismObserver as MechanismObserver
from historybias.papers.reproduce import reproduce as reproduce
from historybias.planning.power import power as power
from historybias.planning.result import PowerResult as PowerResult
from historybias.planning.simulation import simulate as simulate
from historybias.results.loading import load as load
from historybias.tasks.jatos import export_jatos as export_jatos
from historybias.tasks.server import serve as serve
from historybias.tasks.writing import task as task
from historybias.trials import datasets as datasets
from historybias.trials.read import read_trials as read_trials
from historybias.trials.table import Trials as Trials

_HOMES: dict[str, str]
