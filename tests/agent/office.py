"""A fictional office's documents."""

HANDBOOK = """---
status: in force
---
# Staff handbook

## Holidays

Every employee has 23 working days of paid holiday a year.

## Expenses

Taxi fares are refunded within 15 days when the receipt is attached.

## Parking

The garage opens at seven, and bicycles go on the second level.
"""
LAW = """# Ley 7/2020, de Huertos Urbanos

## TÍTULO I

### Artículo 1. Objeto

Esta ley regula los huertos, con las obligaciones del artículo 9.

### Artículo noveno.

Las COMPAÑÍAS adjudicatarias deben regar
la parcela dos veces por semana.

## TÍTULO II

### Artículo 19. Sanciones

El abandono de la parcela se castiga con multa de 300 euros.
"""
HOLIDAYS = "How many days of paid holiday does an employee have?"
TAXIS = "When are taxi fares refunded?"
UNRELATED = "What is the boiling point of liquid helium?"
SECRET = "The merger with Zorblat closes in March."


def fill(ws):
    ws.add_texts("staff", {"handbook.md": HANDBOOK}, description="Holidays, expenses and parking")
    ws.add_texts("laws", {"2020/huertos.md": LAW})
    ws.add_texts("board", {"merger.md": SECRET}, department="board")
    return ws


def profile(more="", search=""):
    return f'[agents.help]\nbases = ["staff", "laws"]\n{more}\n[agents.help.search]\nrerank = false\n{search}\n'
