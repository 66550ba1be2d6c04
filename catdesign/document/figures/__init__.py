"""Pictures of a design: SVG files beside the document, and the Mermaid data path inside it."""
