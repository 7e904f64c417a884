from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[2] / "examples" / "first_clear.ipynb"


def test_the_example_shows_a_bar_a_curve_and_a_video():
    notebook = NotebookClient(nbformat.read(EXAMPLE, 4), timeout=600).execute()
    training, watching, testing = (
        "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)
        for cell in notebook.cells
        if cell.cell_type == "code"
    )
    assert training.count("<progress") == 1
    assert '<progress value="1.000"' in training
    assert '<img src="data:image/png;base64,iVBOR' in training
    assert '<video src="data:video/mp4;base64,' in watching
    assert "of 50" in testing
