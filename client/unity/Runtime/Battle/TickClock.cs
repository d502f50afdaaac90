using System;

namespace Muster
{
    /// <summary>Estimates which tick's delta is arriving at a time.</summary>
    sealed class TickClock
    {
        /// <summary>How far the picture is behind the deltas, so that there are two states to blend even when one is lost.</summary>
        public const int DelayTicks = 2;

        // When tick 0 would have arrived.
        double start;

        public TickClock(uint tickRate) { Period = (double)Micros.Second / tickRate; }

        public double Period { get; }

        /// <summary>That of the newest delta.</summary>
        public uint Tick { get; private set; }

        /// <summary>Whether the player is shown the delayed picture.</summary>
        public bool Interpolating { get; set; }

        /// <summary>An early delta moves the clock more, since one can only be late.</summary>
        public void Observe(uint tick, long now)
        {
            if (tick <= Tick) return;
            double off = now - tick * Period - start;
            start += Tick == 0 ? off : off < 0 ? off / 2 : off / 20;
            Tick = tick;
        }

        /// <summary>The tick of the delayed picture, with its fraction.</summary>
        public double Shown(long now) => Tick == 0 ? 0 : Math.Max(0, (now - start) / Period - DelayTicks);

        /// <summary>What the player is looking at, for the server to judge a call by.</summary>
        public uint Seen(long now) => Interpolating ? (uint)Math.Min(Math.Round(Shown(now)), uint.MaxValue) : Tick;
    }
}
