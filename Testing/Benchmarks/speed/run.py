"""One run of the benchmark. Its inputs are made, and its timings taken, when first asked for."""

from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from timing import command, in_new_process

FEW = 3
"""Volumes for a timing that no target rests on: one cold, and two warm."""
LABELLED_CASES = 5


class Run:
    def __init__(self, given_frames, folder, device, adults=None, other_checkout=None):
        self._folder, self.device = folder, device
        self._adults, self.other_checkout = adults, other_checkout
        self.figures = {}
        """What `targets` judges."""
        self.unet = None
        """The peer's GFLOP and seconds, once it has been timed."""
        self.frames = in_new_process("inputs:recording", given_frames, self.new_folder())

    def new_folder(self):
        return Path(mkdtemp(dir=self._folder))

    def record(self, name, figure):
        """Unless the target was set for another kind of device."""
        if name.startswith("gpu") == (self.device != "cpu"):
            self.figures[name] = figure

    @cache
    def volumes(self, name):
        if name == "Recording":
            return self.frames
        if name == "Adult":
            return in_new_process("inputs:adults", self._adults, FEW, self.new_folder())
        if name == "No instrument":
            return in_new_process("inputs:empty", FEW, self.new_folder())
        return in_new_process("inputs:variants", name, self.frames[:FEW], self.new_folder())

    @cache
    def size(self, name):
        return in_new_process("inputs:size", self.volumes(name)[0])

    @cache
    def cases(self):
        return in_new_process("inputs:labelled_cases", LABELLED_CASES, self.new_folder())

    def sequence(self, count):
        return in_new_process("inputs:sequence", self.frames, count, self.new_folder())

    @cache
    def segmenting(self, method, name):
        return in_new_process("library:segmenting", self.volumes(name), method, self.device)

    def job(self, name, *arguments):
        """For those that end in a device and a folder to work in."""
        return in_new_process(name, *arguments, self.device, self.new_folder())

    def command(self, *arguments):
        return command(*arguments, "-o", self.new_folder(), "--device", self.device)
