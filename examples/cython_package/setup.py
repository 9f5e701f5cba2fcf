from Cython.Build import cythonize
from setuptools import Extension, setup

import clusterkit

setup(ext_modules=cythonize([Extension("kcenter", ["kcenter.pyx"], include_dirs=[clusterkit.get_include()])]))
