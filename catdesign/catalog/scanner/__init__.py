"""From the declarations that the C++ reader yields to components and examples. Imported only for a cold scan."""
