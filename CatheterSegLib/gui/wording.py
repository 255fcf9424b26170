"""What the panel and the views say of an instrument's status and of its measurements."""

from slicer.i18n import tr as _

from ..scene.session import Session
from ..scene.status import Status
from ..scene.tip_plot import with_doubt

TRUSTED = (Status.SEEN, Status.EDITED)


def status_words(status: Status, stale_s: float | None) -> str:
    """Short enough for the corner of a small view."""
    return {
        Status.SEEN: _("seen"),
        Status.EDITED: _("set by a user"),
        Status.OUT_OF_VIEW: _("OUT OF VIEW"),
        Status.DOUBTFUL: _("IN DOUBT"),
        Status.HINTED: _("CHOSEN BY THE HINT"),
        Status.BRIDGED: _("BRIDGED, not seen"),
        Status.LOST: _("LOST"),
        Status.STALE: stale_words(stale_s or 0),
    }[status]


def stale_words(age_s: float) -> str:
    """With the age."""
    if age_s < 120:
        return _("STALE, {:.0f} s old").format(age_s)
    return _("STALE, {:.0f} min old").format(age_s / 60)


def guidance_lines(session: Session) -> list[str]:
    """Where the chosen tip stands to the target and to the wall ahead, as far as is known."""
    measured, lines = session.subject and session.subject.measured, []
    if not measured or measured.instrument.tip_is_out_of_view:
        return []
    if aim := measured.aim:
        lines.append(_("Tip to target: {:.1f} mm").format(session.distance_to_target_mm()))
        heading = _("Heading {0:.0f}° off, would miss by {1:.1f} mm")
        heading = (
            heading if aim.angle_deg <= 90 else _("Heading {0:.0f}° off: it is behind the tip")
        )
        lines.append(heading.format(aim.angle_deg, aim.miss_mm))
    if measured.instrument.is_bridged or session.stale_s is not None:
        return lines
    if measured.wall_mm is None:
        return [*lines, _("Wall ahead: none shows")]
    if measured.wall_mm == 0:
        return [*lines, _("Wall ahead: bright echo at the tip")]
    return [*lines, _("Wall ahead: {:.0f} mm").format(measured.wall_mm)]


def motion_line(session: Session) -> str:
    """Of the chosen tip over a loop. It is empty until two frames in a row show the tip."""
    motion = session.display.tip_path and session.display.tip_path.motion
    if not motion or motion.mean_speed is None:
        return ""
    line = _("Loop: excursion {:.1f} mm, speed {:.1f} {}, at most {:.1f}").format(
        motion.excursion_mm, motion.mean_speed, motion.speed_unit, motion.peak_speed
    )
    return with_doubt(line, motion)
