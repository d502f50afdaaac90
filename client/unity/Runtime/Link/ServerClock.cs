using System;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// Estimates the server's clock. Of the last few readings it trusts the one with the shortest round trip,
    /// which had the least room for uneven delay.
    /// </summary>
    sealed class ServerClock
    {
        const int Kept = 8;
        // Sets the tokens that hold a time apart from those that count bytes.
        const ulong TimeTokens = 1UL << 52;
        // The year 4253. DateTime could not hold every number that a frame can.
        const ulong MaxClock = 1UL << 56;

        static readonly DateTime Epoch = new DateTime(1970, 1, 1, 0, 0, 0, DateTimeKind.Utc);

        readonly long[] offsets = new long[Kept], roundTrips = new long[Kept];
        long readings;

        public static ulong Token(long now) => TimeTokens + (ulong)now;

        /// <summary>Returns false unless pong answers a ping with such a token.</summary>
        public bool Observe(Pong pong, long now, out long roundTrip)
        {
            roundTrip = 0;
            if (pong.Token < TimeTokens || pong.Token > Token(now)) return false;
            roundTrip = now - (long)(pong.Token - TimeTokens);
            if (pong.ClockUs == 0 || pong.ClockUs > MaxClock) return true;
            offsets[readings % Kept] = (long)pong.ClockUs - (now - roundTrip / 2);
            roundTrips[readings++ % Kept] = roundTrip;
            return true;
        }

        /// <summary>Before the first reading it is this machine's time.</summary>
        public DateTime At(long now)
        {
            if (readings == 0) return DateTime.UtcNow;
            int best = 0;
            for (int i = 1; i < Math.Min(readings, Kept); i++)
            {
                if (roundTrips[i] <= roundTrips[best]) best = i;
            }
            return Epoch + Micros.Span(now + offsets[best]);
        }
    }
}
