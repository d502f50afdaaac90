using System;

namespace Muster
{
    /// <summary>A link's traffic so far. A packet is a frame on a socket, or a datagram.</summary>
    public struct LinkStats
    {
        public long PacketsIn, PacketsOut, BytesIn, BytesOut;

        /// <summary>How many of the packets were datagrams.</summary>
        public long DatagramsIn, DatagramsOut;

        /// <summary>The datagrams that came and were of no use.</summary>
        public long Dropped;

        /// <summary>What was wrong with the last of those.</summary>
        public DropReason LastDrop;

        /// <summary>The shares of the last 64 datagrams that were lost, from 0 to 1.</summary>
        public double LossIn, LossOut;

        /// <summary>Smoothed, or zero before the first. It includes the wait for a Poll.</summary>
        public TimeSpan RoundTrip;

        /// <summary>Whether unreliable messages now go in datagrams.</summary>
        public bool Udp;

        /// <summary>Whether the link is being mended: the time to show "reconnecting".</summary>
        public bool Suspended;

        /// <summary>The sockets after the first, and those of them that were at another node than the one before.</summary>
        public int Resumes, Moves;
    }

    /// <summary>Why a datagram was dropped.</summary>
    public enum DropReason
    {
        None,

        /// <summary>It is too short or too long to be one.</summary>
        WrongSize,

        /// <summary>It has the id of another link.</summary>
        WrongLink,

        /// <summary>Its counter has come before, or is 64 or more behind.</summary>
        Repeated,

        /// <summary>Its tag is wrong: it was damaged or forged.</summary>
        Forged,

        /// <summary>It opened, and holds no frame that may travel this way.</summary>
        Malformed,

        /// <summary>A newer frame with its key has come first.</summary>
        Overtaken,
    }
}
