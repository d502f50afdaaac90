using Muster.V1;

namespace Muster
{
    /// <summary>A connection that never blocks: a stream of frames with their lengths, or one datagram at each call.</summary>
    interface IWire
    {
        /// <summary>The IP address of the other end.</summary>
        string Peer { get; }

        /// <summary>Returns 0 if nothing has come. A stream throws IOException after its last byte.</summary>
        int Read(byte[] buffer, int offset, int count);

        /// <summary>Returns how many bytes it took. It never throws: Read tells of a break.</summary>
        int Write(byte[] buffer, int offset, int count);

        /// <param name="gently">Stay for up to a second, without any Poll, so that what was written gets there.</param>
        void Close(bool gently);
    }

    /// <summary>How links get their wires.</summary>
    interface INetwork
    {
        /// <summary>Whether links should ask for UDP.</summary>
        bool Datagrams { get; }

        /// <summary>Fails with Code.Unavailable, and the cause as its inner exception.</summary>
        Operation<IWire> Dial(Hop door, long timeout);

        /// <summary>Datagrams go to whichever of the host's addresses took the socket.</summary>
        Operation<IWire> DialDatagrams(IWire beside, int port);
    }
}
