"""Situation recognition: what is happening in an image, and who or what fills each role.

>>> best = situate("data/imsitu", "horse.jpg")[0][0]  # doctest: +SKIP
>>> print(best)  # doctest: +SKIP
jumping(agent=horse, obstacle=fence)
"""

from .recognizer import Recognizer, Situation, situate
from .vocabulary import Frame, Vocabulary

__all__ = ["Frame", "Recognizer", "Situation", "Vocabulary", "situate"]
