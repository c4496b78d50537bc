"""Tables, figures and the HTML page. They read files, and import no method."""
