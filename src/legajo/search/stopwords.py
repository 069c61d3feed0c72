"""Words too common to search by, folded. Those that carry meaning in the other language ("sea", "son") are absent."""

_ENGLISH = """
a about after all also am an and any are as at be because been before being both but by can could did do does doing
each for from had has have having he her here hers him his how i if in into is it its just many me much my nor not of
on or other our ours s she should so some such t than that the their theirs them then there these they this those to
too very was we were what when where whether which while who whom whose why will with would you your yours
"""
_SPANISH = """
a al algo algun alguna algunas alguno algunos aquel aquella aqui asi como con cual cuales cuando cuanta cuantas cuanto
cuantos cuya cuyo de del desde donde e el ella ellas ello ellos en entre es esa esas ese eso esos esta estaba estan
estar estas este esto estos estoy fue fueron ha haber habia han hasta he la las le les lo los mas me mi mis muy ni no
nos nuestra nuestro o os otra otras otro otros para pero por porque pues que quien quienes se segun ser si sido sobre
su sus tambien te tu tus u un una unas uno unos y ya yo
"""
STOP_WORDS = {"en": frozenset(_ENGLISH.split()), "es": frozenset(_SPANISH.split())}
